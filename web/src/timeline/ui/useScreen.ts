// The size of the canvas, and how far the tracks are scrolled.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useSize } from "../../shell/useSize";
import { laneShift, Screen, type Stack } from "../lanes";

export type ElementRef<T = HTMLElement> = { current: T | null };

export interface Viewer {
  readonly scroller: ElementRef<HTMLDivElement>;
  readonly surface: ElementRef<HTMLDivElement>;
  readonly screen: Screen;
  readonly width: number;
  readonly scrollBy: (dy: number) => void;
  readonly onScroll: () => void;
  /** Scrolls no more than it takes. */
  readonly show: (key: string, row: number) => void;
}

/** When lanes come, go or change height, the first in sight stays where it is. */
export function useScreen(stack: Stack): Viewer {
  const scroller = useRef<HTMLDivElement>(null);
  const surface = useRef<HTMLDivElement>(null);
  const size = useSize(surface);
  const [width, height] = [Math.max(1, size.width), size.height];
  const [scrollTop, setScrollTop] = useState(0);
  const screen = useMemo(() => new Screen(stack, scrollTop, height), [stack, scrollTop, height]);

  const onScroll = () => setScrollTop(Math.round(scroller.current!.scrollTop));
  const scrollTo = (top: number) => {
    scroller.current!.scrollTop = top;
    onScroll();
  };
  const before = useRef(screen);
  useLayoutEffect(() => {
    const old = before.current;
    before.current = screen;
    if (old.stack === stack || scrollTop === 0) return;
    scrollTo(
      scrollTop + laneShift(old.stack, stack, old.stackY(old.fixedHeight)) + old.fixedHeight - screen.fixedHeight,
    );
  });

  return {
    scroller,
    surface,
    screen,
    width,
    onScroll,
    scrollBy: (dy) => scrollTo(scroller.current!.scrollTop + dy),
    show(key, row) {
      const lane = stack.byKey.get(key);
      const { scrollTop, clientHeight } = scroller.current!;
      if (lane) scrollTo(new Screen(stack, scrollTop, clientHeight).scrollToShow(lane, row));
    },
  };
}
