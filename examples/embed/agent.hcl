tool = "memory__read_graph"

mcp {
  server "memory" {
    transport "stdio-watchdog" {
      command = "npx"
      args    = ["-y", "@modelcontextprotocol/server-memory"]
    }
    lifecycle {
      idle_timeout = "10s"
    }
  }
}
