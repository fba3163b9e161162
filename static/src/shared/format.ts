const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** An ISO timestamp in the viewer's zone. */
export const formatTime = (timestamp: string) => timeFormat.format(new Date(timestamp));
