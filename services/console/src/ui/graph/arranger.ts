// A worker, since a thousand nodes take a second, and the page must go on taking keys.
import { arrange } from "./arrange";
import type { Request } from "./geometry";

addEventListener("message", ({ data }: MessageEvent<Request>) => postMessage(arrange(data)));
