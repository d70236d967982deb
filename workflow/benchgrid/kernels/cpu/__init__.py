"""The CPU back end: vector code through LLVM, run by a team of pinned threads."""
