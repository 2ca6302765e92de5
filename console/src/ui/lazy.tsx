import { h, type ComponentType, type FunctionComponent } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Failure, Loading } from "./states";

/** A component whose code is fetched when it is first drawn: `lazy(async () => (await import("./x")).X)`. */
export function lazy<Props extends object>(load: () => Promise<ComponentType<Props>>): FunctionComponent<Props> {
  let loaded: ComponentType<Props> | undefined;

  return function Lazy(props) {
    const [outcome, setOutcome] = useState<"loaded" | "failed">();

    useEffect(() => {
      load().then(
        (component) => {
          loaded = component;
          setOutcome("loaded");
        },
        () => setOutcome("failed"),
      );
    }, []);

    if (loaded) return h(loaded, props);
    if (outcome !== "failed") return <Loading />;

    // A browser remembers a failed import, and after an upgrade the file has another name. Only a reload helps.
    return (
      <Failure
        title="This part of the console did not load"
        message="The server did not answer, or the console has been upgraded. Trying again reloads the page."
        retry={() => location.reload()}
      />
    );
  };
}
