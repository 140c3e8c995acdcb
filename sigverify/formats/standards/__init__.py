"""ISO/IEC 19794-7 and W3C InkML."""
