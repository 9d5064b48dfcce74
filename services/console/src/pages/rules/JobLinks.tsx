import { JobName } from "../../ui/marks";
import { useSome } from "../../ui/useSome";

/** `of` tells the list from the page's others. */
export function JobLinks({ of, jobs }: { of: string; jobs: string[] }) {
  const [shown, more] = useSome(`jobs of ${of}`, jobs, 4);
  if (jobs.length === 0) return <span className="muted">–</span>;
  return (
    <div className="chips apart">
      {shown.map((key) => (
        <JobName key={key} jobKey={key} />
      ))}
      {more}
    </div>
  );
}
