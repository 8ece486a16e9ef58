# A dev agent that looks for nothing beyond itself.

log_level                   = "INFO"
disable_update_check        = true
disable_anonymous_signature = true

client {
  # Some virtual machines do not report their speed, and some have little memory.
  cpu_total_compute = 4000
  memory_total_mb   = 8192

  options = {
    "driver.allowlist" = "raw_exec"
    # This leaves out the clouds' metadata services, Consul, Vault and cgroups.
    "fingerprint.allowlist" = "arch,cpu,host,memory,network,nomad,signal,storage"
  }
}

plugin "raw_exec" {
  config {
    enabled = true
    # Whatever ends a server, it must not be Nomad.
    no_cgroups = true
  }
}

consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}

vault {
  enabled = false
}

ui {
  enabled = false
}
