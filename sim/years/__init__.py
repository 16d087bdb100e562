"""Whole storage years from a seed, with the truth about their hot spots and sensor faults."""

from granaryd.sim.years.files import write_year
from granaryd.sim.years.stores import STORE_KINDS
from granaryd.sim.years.year import Plan, Year, simulate

__all__ = ["STORE_KINDS", "Plan", "Year", "simulate", "write_year"]
