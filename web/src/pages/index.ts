import type { Page } from "../shell/pages";

export const PAGES: readonly Page[] = [];
