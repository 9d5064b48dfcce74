import { t } from "../../text/t";
import type { Column } from "../../ui/Table";

export const nameColumn = (kind: "calendar" | "pool"): Column<{ name: string; description?: string }> => ({
  head: t("Name"),
  look: "lead job",
  cell: ({ name, description }) => (
    <>
      <a className="job-name" href={`#/${kind}s/${name}`}>
        {name}
      </a>
      <small>{description}</small>
    </>
  ),
});
