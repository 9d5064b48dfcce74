import type { Job } from "../../api/client";
import { store } from "../../lib/store";

/** Reading a job warns only of a lack of executors. The answer to saving it also has doctor's findings. */
export const lastSaved = store<Job | undefined>(undefined);
