import { Fragment, useEffect, useRef } from "react";
import { Icon } from "../shared/Icon";
import { type State, StateBadge } from "../shared/StateBadge";
import { toast } from "../shared/toast";
import { Action } from "./Action";
import { duration } from "./format";
import { FailureNote, Nothing } from "./parts";
import type { Attempt, BlockView, Details } from "./types";

const Log = ({ text }: { text: string }) =>
  text ? (
    <pre className="log" tabIndex={0}>
      {text}
    </pre>
  ) : (
    <p className="muted small">Nothing was printed.</p>
  );

/** Keeps the end in view, until the reader scrolls away from it. */
function LiveLog({ text }: { text: string }) {
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useEffect(() => void (follows.current && box.current!.scrollTo(0, box.current!.scrollHeight)), [text]);
  return (
    <pre ref={box} className="log live" tabIndex={0} onScroll={({ currentTarget: log }) => (follows.current = log.scrollHeight - log.scrollTop - log.clientHeight < 24)}>
      {text}
    </pre>
  );
}

function PastAttempt({ attempt }: { attempt: Attempt }) {
  const { number, phase, result, started_at, ended_at, error, log } = attempt;
  return (
    <section className="stack tight">
      <div className="row">
        <h3>
          Attempt {number}
          {phase !== "run" && `, ${phase}`}
        </h3>
        {result === "lost" ? <span className="badge warning">Lost with its process</span> : <StateBadge state={result as State} />}
        <span className="muted small">
          {new Date(started_at * 1000).toLocaleString()} · {duration(ended_at - started_at)}
        </span>
      </div>
      {error && <FailureNote error={error} />}
      <Log text={log} />
    </section>
  );
}

export function LogTab({ details, view }: { details: Details; view: BlockView }) {
  const isUnderWay = view.started_at !== null && view.ended_at === null;
  if (!isUnderWay && !details.attempts.length) {
    return <Nothing icon="terminal">{view.cached ? "The output was reused, so the block did not run. The Cache tab links to the run that made it." : "The block has not run."}</Nothing>;
  }
  return (
    <div className="run-scroll stack" tabIndex={0}>
      {isUnderWay && (
        <section className="stack tight">
          <h3>Under way</h3>
          {details.log ? <LiveLog text={details.log} /> : <p className="muted small">What it prints appears here as it runs.</p>}
        </section>
      )}
      {details.attempts.map((attempt, index) => <PastAttempt key={index} attempt={attempt} />).reverse()}
    </div>
  );
}

function Code({ text, failedLine }: { text: string; failedLine?: number | null }) {
  const failed = useRef<HTMLElement>(null);
  useEffect(() => void failed.current?.scrollIntoView({ block: "nearest" }), [failedLine]);
  return (
    <pre className="code run-code">
      {text
        .trimEnd()
        .split("\n")
        .map((line, index) =>
          index + 1 === failedLine ? (
            <mark key={index} ref={failed}>
              {line}
            </mark>
          ) : (
            <span key={index}>{line}</span>
          ),
        )}
    </pre>
  );
}

export function ParamsTab({ details, view }: { details: Details; view: BlockView }) {
  const { code, ...others } = details.params;
  const hasCode = typeof code === "string";
  const facts = [...Object.entries(hasCode ? others : details.params), ...Object.entries(details.options)];
  if (!hasCode && !facts.length) return <Nothing icon="settings">Every parameter has its default.</Nothing>;
  return (
    <div className="run-scroll stack" tabIndex={0}>
      {hasCode && <Code text={code} failedLine={view.error?.line} />}
      {facts.length > 0 && (
        <dl className="facts">
          {facts.map(([name, value], index) => (
            <Fragment key={index}>
              <dt>{name}</dt>
              <dd className="run-message">{typeof value === "object" && value ? <pre className="code">{JSON.stringify(value, null, 2)}</pre> : String(value)}</dd>
            </Fragment>
          ))}
        </dl>
      )}
      <p className="muted small">As they were when the run began. Any that is not listed had its default.</p>
    </div>
  );
}

export function CacheTab({ details: { cache }, label, onCleared }: { details: Details; label: string; onCleared: () => void }) {
  return (
    <div className="run-scroll stack" tabIndex={0}>
      <div className={cache.cached ? "callout success" : "callout"}>
        <Icon name="database" />
        <div className="stack tight">
          <h3>{cache.cached ? "Taken from the cache" : "Not taken from the cache"}</h3>
          {cache.reasons.map(({ code, text }) => (
            <p key={code}>{text}</p>
          ))}
          {cache.run && <a href={`/runs/${cache.run}/?${new URLSearchParams({ block: label })}`}>See this block in run {cache.run}</a>}
        </div>
      </div>
      {cache.clearable && (
        <Action
          route="clear-cache"
          label={label}
          icon="trash-2"
          question={`“${label}” will run afresh next time. Earlier runs still show their outputs. People's answers are not cache, and are kept.`}
          onDone={({ detail }) => {
            toast(detail, "success");
            onCleared();
          }}
        >
          Clear cache
        </Action>
      )}
    </div>
  );
}
