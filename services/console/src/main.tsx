import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { queries } from "./api/hooks";
import { ignoreHeldEnter, keepFocus } from "./lib/keyboard";
import { App } from "./shell/App";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/data.css";
import "./styles/tables.css";
import "./styles/runs.css";
import "./styles/charts.css";
import "./styles/workflows.css";
import "./styles/calendars.css";

keepFocus();
ignoreHeldEnter();

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
);
