export type Connection = "open" | "reconnecting" | "forbidden";

export const CONNECTION_TEXT = { open: "", reconnecting: "Reconnecting…", forbidden: "No longer live: sign in again, or ask for access" };

const FORBIDDEN = 4403;
const SILENCE_MS = 35_000; // two heartbeats missed
const CONNECT_MS = 10_000;
const LONGEST_PAUSE_MS = 3000;

/** Keeps a socket open until the server forbids it. `path` is asked again for each connection, so it can resume. */
export function follow<News>(path: () => string, onNews: (news: News[], isFirst: boolean) => void, onConnection: (state: Connection) => void) {
  let socket: WebSocket | null = null;
  let timer = 0;
  let failures = 0;
  let forbidden = false;

  function after(milliseconds: number, action: () => void) {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  }

  // A dead connection can take minutes to report its own closing, so nothing waits for that.
  function abandon() {
    clearTimeout(timer);
    if (!socket) return;
    socket.onmessage = socket.onclose = null;
    socket.close();
    socket = null;
  }

  function lost() {
    abandon();
    onConnection("reconnecting");
    after(Math.min(200 * 2 ** failures++, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2), connect);
  }

  function connect() {
    abandon();
    if (forbidden) return;
    let isFirst = true;
    socket = new WebSocket(`${location.protocol.replace("http", "ws")}//${location.host}${path()}`);
    after(CONNECT_MS * (1 + Math.min(failures, 5)), lost);
    socket.onmessage = (message) => {
      after(SILENCE_MS, lost);
      failures = 0;
      if (isFirst) onConnection("open");
      onNews(JSON.parse(message.data), isFirst);
      isFirst = false;
    };
    socket.onclose = ({ code }) => {
      if (code !== FORBIDDEN) return lost();
      forbidden = true;
      abandon();
      onConnection("forbidden");
    };
  }

  addEventListener("online", connect);
  addEventListener("pagehide", abandon);
  addEventListener("pageshow", (event) => event.persisted && connect());
  connect();
}
