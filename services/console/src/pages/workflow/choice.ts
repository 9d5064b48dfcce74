import { setQuery } from "../../lib/router";

/** The chosen step is in the address, as are its list of items and the chosen item. */
export const chooseStep = (step: string | undefined): void => setQuery({ step, items: null, item: null });
