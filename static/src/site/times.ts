import { formatTime } from "../shared/format";

for (const time of document.querySelectorAll<HTMLTimeElement>("time[datetime*='T']")) {
  time.textContent = formatTime(time.dateTime);
  time.title = new Date(time.dateTime).toString();
}
