import type { Schema } from "../../api/client";
import { count, period } from "../../text/format";
import { t } from "../../text/t";

export const limitInWords = ({ limit }: Schema["Pool"]): string => (limit == null ? t("No limit") : count(limit));

export function rateInWords({ rate }: Schema["Pool"]): string {
  const [starts, per = ""] = rate?.split("/") ?? [];
  return starts ? t("{n} in {time}", { n: Number(starts), time: period(per) }) : t("No limit");
}

export const appsInWords = ({ apps = [] }: Schema["Pool"]): string =>
  apps.includes("*") ? t("All apps") : apps.join(", ") || t("Administrators only");
