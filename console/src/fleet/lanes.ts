// Sorts conversations into the fleet's columns.

import type { AgentSession } from "../api/resources";
import { agentState, type AgentState, type Lane } from "../status";

export interface Member {
  agent: AgentSession;
  state: AgentState;
}

export interface LaneContent {
  /** Those that match the filter. */
  shown: Member[];
  /** How many more the lane has. */
  hidden: number;
}

export function sortIntoLanes(agents: AgentSession[], filter: string, now: number): Record<Lane, LaneContent> {
  const empty = (): LaneContent => ({ shown: [], hidden: 0 });
  const lanes = { approval: empty(), stalled: empty(), working: empty(), idle: empty() };

  for (const agent of agents) {
    const state = agentState(agent, now);
    const names = `${agent.metadata.namespace} ${agent.spec.workspace} ${agent.metadata.name}`;
    if (names.includes(filter)) lanes[state.lane].shown.push({ agent, state });
    else lanes[state.lane].hidden++;
  }
  return lanes;
}
