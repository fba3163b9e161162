import "../notifications/notifications.css";
import { formatTime } from "../shared/format";

/** Keeps the list of deliveries fresh while one is pending, ever less eagerly. */
function watch(delay: number) {
  if (!document.querySelector("#deliveries [data-pending]")) return;
  setTimeout(async () => {
    const text = await fetch(location.href).then((response) => response.text(), () => "");
    const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("#deliveries");
    if (fresh) {
      for (const time of fresh.querySelectorAll("time")) time.textContent = formatTime(time.dateTime);
      document.querySelector("#deliveries")!.replaceWith(fresh);
    }
    watch(Math.min(delay * 1.3, 60_000));
  }, delay);
}

watch(1000);
