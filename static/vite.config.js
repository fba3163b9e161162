import { appendFileSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { parse } from "node:path";
import { defineConfig } from "vite";

const staging = `node_modules/.staging-${process.pid}`;
const entries = readdirSync("src/entries").filter((file) => /\.tsx?$/.test(file));

// A running server must never see half a build: whole files move in beside the old ones, and the manifest moves last.
const publish = {
  name: "publish",
  writeBundle() {
    // Vite lists the licences of scripts alone.
    for (const name of ["lucide-static", "@fontsource-variable/inter"]) {
      appendFileSync(`${staging}/licenses.md`, `\n## ${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`)}`);
    }
    mkdirSync("dist/assets", { recursive: true });
    const assets = readdirSync(`${staging}/assets`).map((file) => `assets/${file}`);
    for (const file of [...assets, "licenses.md", "manifest.json"]) renameSync(`${staging}/${file}`, `dist/${file}`);
    rmSync(staging, { recursive: true });
  },
};

export default defineConfig({
  base: "./",
  plugins: [publish],
  logLevel: "warn",
  build: {
    outDir: staging,
    manifest: "manifest.json",
    license: { fileName: "licenses.md" },
    target: ["chrome123", "firefox125", "safari17.5"], // the first with light-dark() and popovers
    modulePreload: { polyfill: false },
    assetsInlineLimit: (file) => file.includes("lucide-static"),
    chunkSizeWarningLimit: 1000,
    rolldownOptions: {
      input: Object.fromEntries(entries.map((file) => [parse(file).name, `src/entries/${file}`])),
      onwarn(warning, warn) {
        if (warning.code !== "MODULE_LEVEL_DIRECTIVE") warn(warning);
      },
    },
  },
});
