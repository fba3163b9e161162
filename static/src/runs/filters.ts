// The inputs hold days in the viewer's zone, the last one included. The server takes moments, the last one excluded.
const DAYS_AFTER = new Map([
  ["started_after", 0],
  ["started_before", 1],
]);

function momentOf(day: string, daysAfter: number) {
  const moment = new Date(`${day}T00:00`);
  moment.setDate(moment.getDate() + daysAfter);
  return moment.toISOString();
}

function dayOf(timestamp: string, daysAfter: number) {
  const moment = new Date(timestamp);
  return new Date(Date.UTC(moment.getFullYear(), moment.getMonth(), moment.getDate() - daysAfter));
}

/** Applies each change at once, and keeps the address in step. */
export function watchFilters(form: HTMLFormElement, apply: (query: string) => void) {
  const asked = new URLSearchParams(location.search);
  for (const [name, daysAfter] of DAYS_AFTER) {
    const day = dayOf(asked.get(name) ?? "", daysAfter);
    if (!Number.isNaN(day.getTime())) (form.elements.namedItem(name) as HTMLInputElement).valueAsDate = day;
  }
  form.onsubmit = (event) => event.preventDefault();
  form.onchange = () => {
    if (!form.checkValidity()) return;
    const query = new URLSearchParams();
    for (const [name, value] of new FormData(form) as Iterable<[string, string]>) {
      if (value) query.set(name, DAYS_AFTER.has(name) ? momentOf(value, DAYS_AFTER.get(name)!) : value);
    }
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    apply(String(query));
  };
}
