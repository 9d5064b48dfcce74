import { stringify } from "yaml";
import type { Job } from "../../api/client";
import CodeEditor from "../../ui/CodeEditor";
import { draftOf } from "../editor/draft";

export default function Definition({ job }: { job: Job }) {
  return <CodeEditor label="YAML" language="yaml" value={stringify(draftOf(job), { lineWidth: 0 })} />;
}
