import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let the console work under any path prefix.
  base: "./",
  build: {
    reportCompressedSize: false,
    // The packages' "use client" lines mean nothing without a React server.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  server: { host: "127.0.0.1", proxy: { "/api": process.env.JETJOB_URL ?? "http://127.0.0.1:8480" } },
});
