"""The service: config, scheduling, alerts, store and MQTT."""
