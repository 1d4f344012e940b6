// Tool files get all of Zod. Its CommonJS build shares no file with the few parts that every command loads.
import zod = require("zod");
export = zod;
