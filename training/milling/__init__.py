"""Planning a rice mill's breaks, after "Breakpoint Planning Method for Rice Multibreak Milling"."""
