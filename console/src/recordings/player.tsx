import { Pause, Play } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Screen } from "../terminal/screen";
import { Viewport } from "../terminal/viewport";
import { clock } from "../text";
import { IconButton } from "../ui/controls";
import type { Cast } from "./cast";
import { Playhead } from "./playhead";

const SPEEDS = [0.5, 1, 2, 4];
/** Positions of the slider. Whole numbers let it reach the very end. */
const STEPS = 200;

/** A longer `cast` of the same session may take the place of the first. The position stays. */
export function Player({ cast }: { cast: Cast }): VNode {
  const host = useRef<HTMLDivElement>(null);
  const [playhead, setPlayhead] = useState<Playhead>();
  // Infinity is the end, however far that moves. It opens there, since the last screen says more than the first.
  const [position, setPosition] = useState(Infinity);
  const [wanted, setWanted] = useState(false);
  const [speed, setSpeed] = useState(1);
  const time = Math.min(position, cast.duration);
  const over = time >= cast.duration;
  const playing = wanted && !over;

  useEffect(() => {
    if (!host.current) return;
    const screen = new Screen(host.current);
    setPlayhead(new Playhead(cast, screen));
    return () => screen.dispose();
  }, [cast]);

  useEffect(() => playhead?.seek(time), [playhead, time]);

  useEffect(() => {
    if (!playing) return;
    let last = performance.now();
    const timer = setInterval(() => {
      const passed = (performance.now() - last) / 1000;
      last = performance.now();
      setPosition((position) => Math.min(cast.duration, position + passed * speed));
    }, 33);
    return () => clearInterval(timer);
  }, [cast, playing, speed]);

  const seek = (to: number) => {
    setWanted(playing);
    setPosition(to < cast.duration ? to : Infinity);
  };
  const toggle = () => {
    if (over) setPosition(0);
    setWanted(!playing);
  };

  return (
    <>
      <div class="terminal-frame">
        <Viewport host={host} />
      </div>
      <footer class="bar player">
        <IconButton icon={playing ? Pause : Play} label={playing ? "Pause" : "Play"} onClick={toggle} />
        <input
          type="range"
          class="grow"
          aria-label="Position"
          aria-valuetext={clock(time)}
          max={STEPS}
          value={over ? STEPS : Math.round((time / cast.duration) * STEPS)}
          onInput={(event) => seek((event.currentTarget.valueAsNumber / STEPS) * cast.duration)}
        />
        <span class="hint mono">
          {clock(time)} / {clock(cast.duration)}
        </span>
        {cast.markers.length > 0 && (
          <select aria-label="Go to a marker" value="" onChange={(event) => seek(Number(event.currentTarget.value))}>
            <option value="" disabled>
              Markers
            </option>
            {cast.markers.map(({ at, label }) => (
              <option value={at}>{`${clock(at)} ${label}`}</option>
            ))}
          </select>
        )}
        <select aria-label="Speed" value={speed} onChange={(event) => setSpeed(Number(event.currentTarget.value))}>
          {SPEEDS.map((it) => (
            <option value={it}>{it}×</option>
          ))}
        </select>
      </footer>
    </>
  );
}
