import type { Schema } from "../../api/client";
import { WEEKDAY_NAMES } from "../../text/codes";
import { t, word } from "../../text/t";

export const weekdayName = (weekday: Schema["Weekday"]): string => word(WEEKDAY_NAMES, weekday.toUpperCase());

export const weekdaysInWords = ({ weekdays = [] }: Schema["Calendar"]): string =>
  weekdays.map(weekdayName).join(" ") || t("None");
