import { describeServer } from "./fronts.js";
import { SERVERS } from "./peers.js";

describeServer(SERVERS.mcp1);
describeServer(SERVERS.mcp1Tasks);
describeServer(SERVERS.mcp2);
