import { createContext, type ReactNode, use, useId } from "react";
import { ApiError, type Schema } from "../api/client";
import { isChinese, langOf, t } from "../text/t";

export type Complaint = Schema["FieldError"];

/** What the console itself finds wrong with a value, if anything. */
export type Problem = string | false | undefined;

/** The server's complaints about the form. Each field shows those that name it. */
export const FieldErrors = createContext<Complaint[]>([]);

/** False in a form that has not been sent yet, so that nobody is corrected while still typing. */
export const ShowsProblems = createContext(true);

export const refusal = (field: string, message: string): ApiError =>
  new ApiError("invalid", "", 422, [{ field, message }]);

export const concerns = ({ field }: Complaint, name: string): boolean => field === name || field.startsWith(`${name}[`);

/** A message that came in English gets a Chinese lead. */
export function ComplaintText({ message }: { message: string }) {
  if (!isChinese() || !langOf(message)) return message;
  return (
    <>
      {t("This is not valid:")} <span lang="en">{message}</span>
    </>
  );
}

export function Complaints({ name }: { name: string }) {
  return use(FieldErrors)
    .filter((error) => concerns(error, name))
    .map(({ field, message }) => (
      <div key={field + message} className="complaint" data-complaint={field}>
        <ComplaintText message={message} />
      </div>
    ));
}

interface Marks {
  "data-problem"?: "";
  "aria-invalid"?: true;
  "aria-describedby"?: string;
}

/** Gives the attributes that keep a control's form from being sent, and the text to put below the control. */
export function useProblem(problem: Problem): [Marks, ReactNode] {
  const id = useId();
  const isShown = use(ShowsProblems);
  if (!problem) return [{}, null];
  if (!isShown) return [{ "data-problem": "" }, null];
  return [
    { "data-problem": "", "aria-invalid": true, "aria-describedby": id },
    <div key={id} id={id} className="complaint">
      {problem}
    </div>,
  ];
}
