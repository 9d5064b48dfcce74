import { useState } from "react";
import { dateTime } from "../../text/format";

interface Props {
  series: { name: string; tone: string }[];
  bars: { from: string; href: string; values: number[] }[];
  format(value: number): string;
  /** Otherwise later series stand in front of earlier ones. */
  stacked?: boolean;
}

/** The lowest round number that is no lower than `most`, and has a whole half. */
function ceiling(most: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, most)));
  return [1, 2, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= Math.max(2, most)) ?? most;
}

const total = (values: number[]): number => values.reduce((sum, value) => sum + value, 0);

/** Each bar links to its runs. Its figures appear in the legend while it is pointed at. */
export function BarChart({ series, bars, format, stacked }: Props) {
  const [pointed, setPointed] = useState<string>();
  const shown = bars.find((bar) => bar.from === pointed);
  const top = ceiling(Math.max(0, ...bars.map(({ values }) => (stacked ? total(values) : Math.max(...values)))));
  const spansDays = Date.parse(bars.at(-1)?.from ?? "") - Date.parse(bars[0]?.from ?? "") > 86_400_000;
  const time = (at: string): string => dateTime(at).slice(spansDays ? 5 : 11, 16);
  const used = series
    .map((it, place) => ({ ...it, place }))
    .filter(({ place }) => !place || bars.some((bar) => bar.values[place]));
  const marks = [0.125, 0.375, 0.625, 0.875].flatMap((share) => bars[Math.floor(share * bars.length)]?.from ?? []);
  return (
    <div className="chart">
      <div className="scale">
        <span>{format(top)}</span>
        <span>{format(top / 2)}</span>
        <span>0</span>
      </div>
      <div className={stacked ? "bars stacked" : "bars"} onPointerLeave={() => setPointed(undefined)}>
        {bars.map(({ from, href, values }) => (
          <a
            key={from}
            href={href}
            tabIndex={-1}
            aria-label={`${time(from)} ${used.map(({ name, place }) => `${name} ${format(values[place] ?? 0)}`).join(", ")}`}
            onPointerEnter={() => setPointed(from)}
          >
            {used.map(({ tone, place }) =>
              values[place] ? (
                <i key={tone} className={`tone-${tone}`} style={{ height: `${(100 * values[place]) / top}%` }} />
              ) : null,
            )}
          </a>
        ))}
      </div>
      <div className="axis">
        {[...new Set(marks)].map((at) => (
          <span key={at}>{time(at)}</span>
        ))}
      </div>
      <div className="legend">
        {used.map(({ name, tone, place }) => (
          <span key={tone} className={`tone-${tone}`}>
            {name} {shown && <strong>{format(shown.values[place] ?? 0)}</strong>}
          </span>
        ))}
        {shown && <time>{time(shown.from)}</time>}
      </div>
    </div>
  );
}
