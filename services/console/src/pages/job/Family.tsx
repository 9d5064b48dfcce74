import { nameOf, type Schema } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { link } from "../../lib/router";
import { t } from "../../text/t";
import { Card } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { layOut } from "./layout";

const [WIDTH, HEIGHT, ACROSS, DOWN] = [200, 48, 264, 72];

export function Family({ jobKey }: { jobKey: string }) {
  const family = useGet("/apps/{app}/jobs/{name}/family", nameOf(jobKey), SLOWLY);
  return (
    <Card>
      <Loaded query={family}>
        {({ items }) =>
          items.length ? (
            <Graph links={items} own={jobKey} />
          ) : (
            <Empty icon="cluster" title={t("This job has no parents or children")}>
              {t("A job's children run after each of its successful runs. Name them in the editor.")}
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

interface MemberProps {
  jobKey: string;
  isOwn: boolean;
  isMissing: boolean;
  corner: { left: number; top: number };
}

function Member({ jobKey, isOwn, isMissing, corner }: MemberProps) {
  const { app, name } = nameOf(jobKey);
  return (
    <a
      href={link(`/jobs/${jobKey}`, { tab: isMissing ? "versions" : "family" })}
      className={isMissing ? "missing" : undefined}
      title={jobKey}
      aria-current={isOwn}
      style={{ ...corner, width: WIDTH, height: HEIGHT }}
    >
      <small>{isMissing ? `${t("Missing")} · ${app}` : app}</small>
      <strong>{name}</strong>
    </a>
  );
}

function Graph({ links, own }: { links: Schema["Link"][]; own: string }) {
  const corners = new Map(
    [...layOut(links)].map(([key, { column, row }]) => [key, { left: column * ACROSS, top: row * DOWN }]),
  );
  const width = Math.max(...[...corners.values()].map(({ left }) => left)) + WIDTH;
  const height = Math.max(...[...corners.values()].map(({ top }) => top)) + HEIGHT;
  const arrow = ({ parent, child }: Schema["Link"]): string => {
    const [from, to] = [corners.get(parent), corners.get(child)];
    if (!from || !to) return "";
    const [x0, y0, x1, y1] = [from.left + WIDTH, from.top + HEIGHT / 2, to.left - 2, to.top + HEIGHT / 2];
    if (x1 - x0 < ACROSS) return `M${x0} ${y0}C${x0 + 30} ${y0} ${x1 - 30} ${y1} ${x1} ${y1}m-6-4 6 4-6 4`;
    // A link that skips a column runs between the rows, where no job stands.
    const lane = y1 + DOWN / 2;
    const leave = `M${x0} ${y0}C${x0 + 30} ${y0} ${x0 + 20} ${lane} ${x0 + 50} ${lane}H${x1 - 50}`;
    return `${leave}C${x1 - 20} ${lane} ${x1 - 30} ${y1} ${x1} ${y1}m-6-4 6 4-6 4`;
  };
  return (
    <div className="scroll">
      <div className="graph" style={{ width, height: height + DOWN - HEIGHT }}>
        <svg
          width="100%"
          height="100%"
          role="img"
          aria-label={links.map(({ parent, child }) => `${parent} → ${child}`).join(", ")}
        >
          {links.map((it) => (
            <path
              key={`${it.parent} ${it.child}`}
              d={arrow(it)}
              className={it.parent === own || it.child === own ? "own" : undefined}
            />
          ))}
        </svg>
        {[...corners].map(([key, corner]) => (
          <Member
            key={key}
            jobKey={key}
            isOwn={key === own}
            isMissing={links.some(({ child, missing }) => missing && child === key)}
            corner={corner}
          />
        ))}
      </div>
    </div>
  );
}
