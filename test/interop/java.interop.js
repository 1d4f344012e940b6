import { describeServer } from "./fronts.js";
import { SERVERS } from "./peers.js";

describeServer(SERVERS.java);
describeServer(SERVERS.strictJava);
