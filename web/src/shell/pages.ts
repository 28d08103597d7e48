// The pages, in the order of the tabs. The first is the default.
import type { ComponentType } from "preact";
import { PAGES as TABLE_PAGES } from "../pages";
import { TimelinePage } from "../timeline/ui/TimelinePage";
import type { PageProps } from "./page";

export interface Page {
  /** In the URL. */
  readonly id: string;
  readonly title: string;
  readonly component: ComponentType<PageProps>;
  /** Whether a run of this format has a tab for it. A link opens it either way. */
  readonly suits?: (format: string) => boolean;
}

export const PAGES: readonly Page[] = [
  ...TABLE_PAGES.slice(0, 1),
  { id: "timeline", title: "Timeline", component: TimelinePage },
  ...TABLE_PAGES.slice(1),
];
