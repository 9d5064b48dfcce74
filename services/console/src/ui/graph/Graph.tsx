import { type KeyboardEvent, type MouseEvent, memo, useState } from "react";
import { useIsNarrow } from "../../lib/hooks";
import { type Linked, shapeOf } from "../../lib/shape";
import { t } from "../../text/t";
import { Icon, type IconName } from "../Icon";
import { Loading, Note } from "../states";
import { type Corner, type Direction, NODE_HEIGHT, NODE_WIDTH, neighbour } from "./geometry";
import { useArrangement } from "./useArrangement";
import { Viewport } from "./Viewport";

export interface GraphNode extends Linked {
  icon: IconName;
  tone: string;
  detail: string;
  /** How much of it is done, from 0 to 1. */
  share?: number;
  /** It does not simply follow on success, so the arrows to it are dashed. */
  isConditional: boolean;
}

interface Props {
  nodes: GraphNode[];
  chosen?: string;
  /** What is in sight at first, if nothing is chosen. */
  start?: string;
  /** By default to the right, and down on a narrow screen. */
  direction?: Direction;
  onChoose(name: string): void;
}

/** Steps and their links. It is one tab stop, and the arrow keys move within it. */
export function Graph({ nodes, chosen, start, direction: given, onChoose }: Props) {
  const isNarrow = useIsNarrow();
  const direction = given ?? (isNarrow ? "down" : "right");
  const { arranged, isCurrent, hasFailed } = useArrangement({ shape: shapeOf(nodes), direction });
  // The view must not jump while a run moves on, or when a choice is taken back.
  const [aimedAt, setAimedAt] = useState(start ?? nodes.find(({ after }) => after.length === 0)?.name);
  if (chosen && chosen !== aimedAt) setAimedAt(chosen);
  const [focused, setFocused] = useState<string>();
  if (hasFailed) return <Note tone="warning">{t("The graph could not be drawn.")}</Note>;
  if (!arranged) return <Loading />;

  const { width, height, corners, arrows } = arranged;
  const placeOf = (name: string | undefined): number => nodes.findIndex((node) => node.name === name);
  const own = placeOf(chosen);
  const aim = Math.max(0, placeOf(aimedAt));
  const stop = placeOf(focused) < 0 ? aim : placeOf(focused);
  const strokes = Map.groupBy(arrows, ({ from, to }) =>
    [nodes[to]?.isConditional ? "dashed" : "solid", from === own || to === own ? "own" : "other"].join(" "),
  );

  const nameAt = ({ target }: { target: EventTarget }): string | undefined =>
    (target as Element).closest("button")?.value;
  const click = (event: MouseEvent): void => {
    const name = nameAt(event);
    if (name !== undefined) onChoose(name);
  };
  const move = (event: KeyboardEvent): void => {
    const to = event.altKey ? undefined : neighbour(arranged, direction, placeOf(nameAt(event)), event.key);
    if (to === undefined) return;
    event.preventDefault();
    event.currentTarget.querySelectorAll("button")[to]?.focus();
  };
  return (
    <Viewport width={width} height={height} aim={corners[aim]}>
      <fieldset
        className="flow"
        aria-label={t("Graph of the steps")}
        aria-busy={!isCurrent}
        onClick={click}
        onKeyDown={move}
        onFocus={(event) => setFocused(nameAt(event))}
        onBlur={() => setFocused(undefined)}
      >
        <svg width={width} height={height} aria-hidden="true">
          {[...strokes].map(([look, alike]) => (
            <path key={look} className={look} d={alike.map(({ path }) => path).join("")} />
          ))}
        </svg>
        {nodes.map(({ name, after, icon, tone, detail, share }, place) => {
          const corner = corners[place];
          const links = after.length > 0 ? t("After {names}", { names: after.slice(0, 10).join(", ") }) : undefined;
          const shown = { name, icon, tone, detail, share, links, isChosen: place === own, isStop: place === stop };
          return corner && <Box key={name} {...shown} corner={corner} />;
        })}
      </fieldset>
    </Viewport>
  );
}

interface BoxProps extends Omit<GraphNode, "after" | "isConditional"> {
  /** The arrows, in words. */
  links?: string;
  corner: Corner;
  isChosen: boolean;
  isStop: boolean;
}

/** A poll changes few of a thousand. */
const Box = memo(function Box({ name, icon, tone, detail, share, links, corner, isChosen, isStop }: BoxProps) {
  return (
    <button
      type="button"
      value={name}
      className={`tone-${tone}`}
      title={[name, detail, links].filter(Boolean).join("\n")}
      aria-pressed={isChosen}
      tabIndex={isStop ? 0 : -1}
      style={{ ...corner, width: NODE_WIDTH, height: NODE_HEIGHT }}
    >
      <Icon name={icon} />
      <strong>{name}</strong>
      <small>{detail}</small>
      {share !== undefined && <i style={{ width: `${100 * share}%` }} />}
    </button>
  );
});
