"""The shore's end: a transport that only stores, jobs that apply, and the register that the ERP uses."""
