deny = ["delete_entities"]

mcp {
  server "memory" {
    transport "stdio-watchdog" {
      command = "npx"
      args    = ["-y", "@modelcontextprotocol/server-memory"]
      env     = { MEMORY_FILE_PATH = "${scratch}/memory.jsonl" }
    }
    lifecycle {
      idle_timeout = "10m"
    }
  }
}
