import { fastmcp, go, java, mcp1, mcp2, rust, VERSIONS } from "./programs.js";

export const TRANSPORT_FLAGS = { stdio: [], HTTP: ["--http"], "stateless HTTP": ["--http", "--stateless"] };

const both = (revision) => ({ stdio: revision, HTTP: revision });

/** `revisions` holds the protocol revision that is agreed on each transport. `offers` names groups of tests. */
export const SERVERS = {
  mcp1: {
    name: "Python `mcp` 1.x",
    version: VERSIONS.mcp1,
    command: () => mcp1("server_mcp1.py"),
    revisions: both("2025-11-25"),
    offers: ["shop"],
  },
  mcp1Tasks: {
    name: "Python `mcp` 1.x, low-level",
    version: VERSIONS.mcp1,
    command: () => mcp1("server_mcp1_tasks.py"),
    revisions: both("2025-11-25"),
    offers: ["tasks"],
  },
  mcp2: {
    name: "Python `mcp` 2.x",
    version: VERSIONS.mcp2,
    command: () => mcp2("server_mcp2.py"),
    revisions: both("2026-07-28"),
    offers: ["shop"],
  },
  fastmcp: {
    name: "FastMCP",
    version: VERSIONS.fastmcp,
    command: () => fastmcp("server_fastmcp.py"),
    revisions: both("2026-07-28"),
    offers: ["shop", "tasks"],
  },
  go: {
    name: "Go `go-sdk`",
    version: VERSIONS.go,
    command: () => go("server"),
    revisions: { stdio: "2026-07-28", HTTP: "2025-11-25", "stateless HTTP": "2026-07-28" },
    offers: ["shop"],
  },
  rust: {
    name: "Rust `rmcp`",
    version: VERSIONS.rust,
    command: rust,
    revisions: both("2026-07-28"),
    offers: ["shop", "tasks"],
  },
  java: {
    name: "Java `mcp`",
    version: VERSIONS.java,
    command: () => java("Server", "pom.xml"),
    revisions: both("2025-11-25"),
    offers: ["shop"],
  },
  strictJava: {
    name: "Java `mcp`, strict",
    version: VERSIONS.strictJava,
    command: () => java("StrictServer", "strict-pom.xml"),
    revisions: { stdio: "2024-11-05", HTTP: "2025-06-18" },
    offers: ["greeting"],
    // With the usual ones, a client could not connect to it directly.
    capabilities: { elicitation: {} },
  },
};

export const CLIENTS = [
  { name: "Python `mcp` 1.x", version: VERSIONS.mcp1, command: () => mcp1("client_mcp1.py"), revision: "2025-11-25" },
  { name: "Python `mcp` 2.x", version: VERSIONS.mcp2, command: () => mcp2("client_mcp2.py"), revision: "2026-07-28" },
  { name: "Go `go-sdk`", version: VERSIONS.go, command: () => go("client"), revision: "2026-07-28" },
];
