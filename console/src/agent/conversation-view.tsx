import type { AgentSession } from "../api/resources";
import { Conversation } from "./conversation";

export function ConversationView({ session }: { session: AgentSession; readOnly?: boolean }) {
  return <Conversation agent={session} archived={session.status?.phase === "Suspended"} />;
}
