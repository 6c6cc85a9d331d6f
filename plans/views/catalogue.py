"""The templates and tools that a namespace has."""

from django.http import HttpResponse
from django.shortcuts import render

from plans.templating import templates_for
from plans.tools.registry import tools_for
from plans.views.kit import PageRequest, page
from plans.views.paging import paged


@page
def catalogue(request: PageRequest) -> HttpResponse:
    words = request.GET.get("q", "").lower().split()

    def wanted(*texts: str) -> bool:
        text = " ".join(texts).lower()
        return all(word in text for word in words)

    templates = [
        each for each in templates_for(request.namespace) if wanted(each.name, each.description, each.keywords)
    ]
    tools = [tool for _, tool in sorted(tools_for(request.namespace).items()) if wanted(tool.name, tool.description)]
    context = {
        "show_tools": request.GET.get("show") == "tools",
        "templates": sorted(templates, key=lambda each: each.example),
        "tool_count": len(tools),
        "page": paged(request, tools, 50),
    }
    return render(request, "plans/catalogue.html", context)
