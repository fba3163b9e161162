import { onClick } from "../shared/dom";

// A cookie lets the server draw the chosen theme from the first byte. Choosing the system's own theme forgets it.
onClick("[data-theme-toggle]", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = chosen === system ? "" : chosen;
  document.cookie = `theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});
