import type { ToBytes } from "./diff.js";
import type { Endpoint } from "./endpoint.js";
import type { Session } from "./session.js";
import type { WorkspaceResource } from "./workspace.js";

/** How the portable core makes the values whose types differ between Node.js and a page. @internal */
export interface Platform<Workspace, Shell, Bytes> {
  workspace: (endpoint: Endpoint, resource?: WorkspaceResource, isOwned?: boolean) => Workspace;
  shell: (session: Session) => Shell;
  toBytes: ToBytes<Bytes>;
}
