"""`granaryd sniff`"""
