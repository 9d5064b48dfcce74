import { type PointerEvent, type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { t } from "../../text/t";
import { Button } from "../Button";
import { type Corner, NODE_HEIGHT, NODE_WIDTH } from "./geometry";

/** A graph shrinks to the box's width by itself only while its text stays legible. */
const [LEGIBLE, LEAST, FACTOR] = [0.75, 0.05, 1.5];

interface Props {
  width: number;
  height: number;
  /** The node to bring into sight, whenever it is another or has moved. */
  aim?: Corner;
  children: ReactNode;
}

/** A box in which a drawing is scrolled, dragged and zoomed. */
export function Viewport({ width, height, aim, children }: Props) {
  const ref = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(0);
  const [picked, setPicked] = useState<number>();
  const zoom = picked ?? (room / width >= LEGIBLE ? Math.min(1, room / width) : 1);

  useLayoutEffect(() => {
    const box = ref.current as HTMLElement;
    // The outer width, less room for a scrollbar, does not change when one comes or goes.
    const measure = (): void => setRoom(box.offsetWidth - 16);
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    measure();
    observer.observe(box);
    return () => observer.disconnect();
  }, []);

  /** The middle of the view before a zoom, in the drawing's own units. */
  const middle = useRef<Corner>(undefined);
  const { left, top } = aim ?? {};
  useLayoutEffect(() => {
    const box = ref.current as HTMLElement;
    const centreOn = (x: number, y: number): void =>
      box.scrollTo(x * zoom - box.clientWidth / 2, y * zoom - box.clientHeight / 2);
    if (middle.current) centreOn(middle.current.left, middle.current.top);
    else if (left !== undefined && top !== undefined) {
      const [x, y] = [left * zoom - box.scrollLeft, top * zoom - box.scrollTop];
      const isInSight =
        Math.min(x, y, box.clientWidth - x - NODE_WIDTH * zoom, box.clientHeight - y - NODE_HEIGHT * zoom) >= 0;
      if (!isInSight) centreOn(left + NODE_WIDTH / 2, top + NODE_HEIGHT / 2);
    }
    middle.current = undefined;
  }, [left, top, zoom]);

  const zoomTo = (to: number): void => {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = ref.current as HTMLElement;
    middle.current = { left: (scrollLeft + clientWidth / 2) / zoom, top: (scrollTop + clientHeight / 2) / zoom };
    setPicked(Math.min(1, Math.max(LEAST, to)));
  };
  const grab = ({ target, currentTarget, pointerType, pointerId }: PointerEvent): void => {
    if (pointerType === "mouse" && target instanceof SVGElement && !target.closest("button"))
      currentTarget.setPointerCapture(pointerId);
  };
  const drag = ({ currentTarget, pointerId, movementX, movementY }: PointerEvent): void => {
    if (currentTarget.hasPointerCapture(pointerId)) currentTarget.scrollBy(-movementX, -movementY);
  };
  return (
    <div className="viewport">
      <div ref={ref} onPointerDown={grab} onPointerMove={drag}>
        <div style={{ width: width * zoom, height: height * zoom }}>
          <div style={{ width, height, scale: zoom }}>{children}</div>
        </div>
      </div>
      {(zoom < 1 || width > room || height > 400) && (
        <div className="row">
          <Button icon="minus" label={t("Zoom out")} disabled={zoom <= LEAST} onClick={() => zoomTo(zoom / FACTOR)} />
          <Button icon="plus" label={t("Zoom in")} disabled={zoom >= 1} onClick={() => zoomTo(zoom * FACTOR)} />
        </div>
      )}
    </div>
  );
}
