"""Config files: uploads, the job_conf, and the URLs that it names."""
