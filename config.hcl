# An example configuration. It works as it stands wherever npx is installed:
#
#   mcpherd validate --config config.hcl
#   mcpherd tools --config config.hcl
#
# docs/configuration.md describes every key, and says where to keep this file so
# that --config is not needed.

# "mcpherd serve" also offers the servers over HTTP, at /mcp and /mcp/<server>.
# Clients send the token that it generates in the state folder.
listener {
  address = "127.0.0.1:7717"
}

# When all servers together take more, idle ones are stopped early.
budget {
  memory = "25%"
}

# Every server inherits these, key by key.
defaults {
  lifecycle {
    # Stop a server that has gone unused this long. Its tools stay listed, and
    # the next call starts it again.
    idle_timeout = "15m"
  }
}

server "memory" {
  # stdio-watchdog runs a local program. When the server stops, so does every
  # process that it started, even one that detached itself.
  transport "stdio-watchdog" {
    command = "npx"
    args    = ["-y", "@modelcontextprotocol/server-memory"]

    # A server gets only safe variables, such as PATH and HOME, and those named
    # here. env() reads one of yours; a default of null leaves it out if unset.
    env = {
      MEMORY_FILE_PATH = env("MEMORY_FILE_PATH", null)
    }
  }

  # One process for all clients. The default, "workspace", is one for each folder.
  scope = "global"

  # It keeps its graph in one file, so give it one call at a time.
  max_concurrent_calls = 1

  # The first start includes npx's download.
  connect_timeout = "2m"
}

server "files" {
  transport "stdio-watchdog" {
    command = "npx"
    args    = ["-y", "@modelcontextprotocol/server-filesystem", "."]

    # The folder that "." above stands for. Paths start from this file's folder.
    cwd = "."
  }

  connect_timeout = "2m"

  # Offer only the tools that read. The others are neither listed nor callable.
  tools {
    include = ["read_*", "list_*", "search_files", "directory_tree", "get_file_info"]
  }
}

# A browser is the classic leak. Remove the enabled line to use this server.
server "playwright" {
  enabled = false

  # A browser for each client, with that client's whole environment.
  scope       = "session"
  inherit_env = true

  transport "stdio-watchdog" {
    command = "npx"
    args    = ["-y", "@playwright/mcp", "--headless", "--isolated"]
  }

  lifecycle {
    idle_timeout = "1h"
    max_lifetime = "24h"
    max_memory   = "2GiB"

    # Open pages are lost in a restart, so tell the model about it.
    restart_notice = true
  }

  tools {
    exclude = ["browser_install"]
  }
}

# A remote server. Give it your own URL and remove the enabled line.
server "tracker" {
  enabled = false

  # Only clients in or below these folders see it.
  workspaces = ["~/work"]

  transport "http" {
    url = "https://mcp.example.com/mcp"

    # "mcpherd secret set TRACKER_TOKEN" stores the token. Until then, this
    # server fails and the others carry on.
    headers = {
      Authorization = "Bearer ${secret("TRACKER_TOKEN")}"
    }
  }
}

# "mcpherd install codex --profile notes" holds that client to these tools.
profile "notes" {
  servers = ["memory"]

  tools {
    exclude = ["delete_*"]
  }
}
