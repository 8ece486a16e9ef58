# Every released key.

listener {
  address         = "127.0.0.1:7717"
  auth            = "token"
  token           = "secret"
  allowed_hosts   = ["*.example.com"]
  allowed_origins = ["https://app.example.com"]
  tls_cert        = "cert.pem"
  tls_key         = "~/key.pem"
}

plugin "unused" {
  command = "plugin"
  args    = ["serve"]
  sha256  = "0000000000000000000000000000000000000000000000000000000000000000"
}

defaults {
  enabled              = true
  scope                = "workspace"
  inherit_env          = false
  protocol             = "auto"
  start                = "lazy"
  connect_timeout      = "60s"
  timeout              = 5 * 60
  keepalive_interval   = "3 minutes"
  max_concurrent_calls = 0
  max_message_size     = "64MiB"
  idle_timeout_seconds = 900
  max_lifetime_seconds = "3.5"

  lifecycle {
    idle_timeout   = env("UNSET", "") == "" ? "15m" : "1m"
    max_lifetime   = "1d"
    max_memory     = "512MB"
    stop_grace     = "500ms"
    restart_notice = true
  }

  tools {
    include = ["*"]
    exclude = ["delete_?"]
    prefix  = null
  }
}

server "watchdog" {
  enabled              = true
  name                 = "files"
  workspaces           = ["~/work"]
  scope                = "session"
  inherit_env          = true
  protocol             = "legacy"
  start                = "eager"
  connect_timeout      = "1h30m"
  timeout              = "300s"
  keepalive_interval   = 0
  max_concurrent_calls = 4
  max_message_size     = 1048576
  idle_timeout_seconds = 900
  max_lifetime_seconds = 86400

  lifecycle {
    idle_timeout         = "15m"
    idle_timeout_seconds = 900
    max_lifetime         = "1d"
    max_lifetime_seconds = 86400
    max_memory           = "1GiB"
    stop_grace           = 0
    restart_notice       = false
  }

  tools {
    include = []
    exclude = []
    prefix  = "fs"
  }

  transport "stdio-watchdog" {
    command       = "server"
    args          = ["--port", 1, true]
    env           = { HOME = env("HOME") }
    env_file      = ".env"
    pass_env      = ["AWS_*"]
    cwd           = "."
    malware_check = true
    spare         = ["daemon*"]
  }
}

server "direct" {
  scope    = "global"
  protocol = "modern"

  transport "stdio-direct" {
    command       = "server"
    args          = []
    env           = {}
    env_file      = ".env"
    pass_env      = []
    cwd           = "."
    malware_check = false
  }
}

server "remote" {
  transport "http" {
    url         = "https://mcp.example.com/mcp"
    headers     = { X-Team = "${env("TEAM", "none")}" }
    sse         = false
    ca_file     = "ca.pem"
    client_cert = "cert.pem"
    client_key  = "key.pem"

    oauth {
      client_id           = "id"
      client_secret       = "secret"
      client_metadata_url = "https://example.com/client.json"
      issuer              = "https://auth.example.com"
      scopes              = ["read"]
      grant               = "client_credentials"
      redirect_port       = 8080
    }
  }
}
