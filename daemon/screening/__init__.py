"""Tells temperatures from fault codes and spikes, without ever dropping a fire."""
