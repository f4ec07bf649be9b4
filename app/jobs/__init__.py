"""Jobs: leases that workers hold on campaigns."""
