import type { Job } from "../../api/client";
import CodeEditor from "../../ui/CodeEditor";
import { draftOf } from "../editor/draft";
import { toYaml } from "../editor/yaml";

export default function Definition({ job }: { job: Job }) {
  return <CodeEditor label="YAML" language="yaml" value={toYaml(draftOf(job))} />;
}
