// The size of the canvas, and how far the tracks are scrolled.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { laneShift, Screen, type Stack } from "../lanes";
import type { Size } from "../layout";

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

function useSize(element: ElementRef): Size {
  const [size, setSize] = useState({ width: 1, height: 0 });
  useLayoutEffect(() => {
    const target = element.current!;
    const measure = () => setSize({ width: Math.max(1, target.clientWidth), height: target.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return size;
}

/** When lanes come, go or change height, the first in sight stays where it is. */
export function useScreen(stack: Stack): Viewer {
  const scroller = useRef<HTMLDivElement>(null);
  const surface = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(surface);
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
