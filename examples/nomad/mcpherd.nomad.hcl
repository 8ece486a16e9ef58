# Runs mcpherd's HTTP listener on Nomad. docs/operating.md explains it.
#
#   nomad var put nomad/jobs/mcpherd token="$(openssl rand -hex 32)" config=@config.hcl
#   nomad job run mcpherd.nomad.hcl

variable "binary" {
  description = "Where mcpherd is installed on the clients."
  type        = string
  default     = "/usr/local/bin/mcpherd"
}

variable "user" {
  description = "Who runs mcpherd and its servers. Leave it empty if the agent is not root."
  type        = string
  default     = "nobody"
}

variable "count" {
  type    = number
  default = 2
}

job "mcpherd" {
  group "mcpherd" {
    count = var.count

    network {
      port "http" {}
    }

    service {
      name     = "mcpherd"
      provider = "nomad"
      port     = "http"

      check {
        type     = "http"
        path     = "/healthz"
        interval = "2s"
        timeout  = "2s"

        check_restart {
          limit = 10
          grace = "30s"
        }
      }
    }

    # Load balancers get this long to notice that the service is gone.
    shutdown_delay = "3s"

    # A restart in place keeps the ledger, so it also ends servers whose plugin
    # died with the host. A second failure replaces the allocation.
    restart {
      attempts = 1
      interval = "10m"
      delay    = "1s"
      mode     = "fail"
    }

    reschedule {
      delay          = "5s"
      delay_function = "exponential"
      max_delay      = "2m"
      unlimited      = true
    }

    update {
      max_parallel     = 1
      min_healthy_time = "3s"
      auto_revert      = true
    }

    task "serve" {
      driver = "raw_exec"
      user   = var.user

      config {
        command = var.binary
        args = [
          "serve",
          "--config", "${NOMAD_SECRETS_DIR}/config.hcl",
          "--listen", "${NOMAD_ADDR_http}",
          "--log-format", "json",
        ]
      }

      env {
        HOME              = "${NOMAD_TASK_DIR}"
        MCPHERD_STATE_DIR = "${NOMAD_ALLOC_DIR}/state"
      }

      # All allocations share one token. A new one restarts them.
      template {
        destination = "secrets/token.env"
        env         = true
        data        = <<-EOT
          {{ with nomadVar "nomad/jobs/mcpherd" }}MCPHERD_TOKEN={{ .token.Value | toJSON }}{{ end }}
        EOT
      }

      # mcpherd watches this file, and reloads it by itself.
      template {
        destination = "secrets/config.hcl"
        change_mode = "noop"
        data        = <<-EOT
          {{ with nomadVar "nomad/jobs/mcpherd" }}{{ .config }}{{ end }}

          listener {
            token = env("MCPHERD_TOKEN")
          }
        EOT
      }

      # Enough for calls to drain (10 s) and for the most stubborn server to stop.
      kill_signal  = "SIGTERM"
      kill_timeout = "30s"

      # This is for the servers too.
      resources {
        cpu    = 500
        memory = 1024
      }
    }
  }
}
