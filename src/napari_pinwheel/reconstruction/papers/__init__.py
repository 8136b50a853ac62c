"""The networks of Jeon et al. 2019 and Xu et al. 2023. Each set of weights serves one camera."""
